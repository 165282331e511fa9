	.text
	.balign	16
	.globl	kernel
	.type	kernel, @function
kernel:
	addi	a5,a1,63
	div	t0,a5,a1
	li	a3,64
	mul	a4,t0,a0
	add	t2,t0,a4
	ble	t2,a3,.L2
	li	t2,64
.L2:
	li	a0,256
	bge	a4,t2,.L42
	mul	a7,a4,a0
	addi	sp,sp,-64
	li	t1,8192
	sw	s0,60(sp)
	li	a6,36864
	addi	s0,t1,808
	slli	a5,t2,2
	addi	a3,a6,-864
	sw	s1,56(sp)
	li	t2,20480
	add	s1,a4,s0
	add	t0,a2,a0
	add	a4,a2,a3
	slli	a1,s1,2
	addi	t1,t2,-480
	add	a1,a2,a1
	neg	a3,a7
	add	a2,a5,a4
	add	a7,t0,a7
	sw	t1,28(sp)
.L4:
	sub	t0,a7,a0
	li	t1,0
	ble	a0,zero,.L7
	lw	a5,28(sp)
	sub	s0,a7,t0
	andi	s1,s0,7
	add	a6,a3,a5
	beq	s1,zero,.L40
	li	a4,1
	beq	s1,a4,.L31
	li	t2,2
	beq	s1,t2,.L32
	li	s0,3
	beq	s1,s0,.L33
	li	a5,4
	beq	s1,a5,.L34
	li	a4,5
	beq	s1,a4,.L35
	li	t2,6
	beq	s1,t2,.L36
	add	t1,t0,a6
	lb	s1,0(t0)
	lb	s0,0(t1)
	addi	t0,t0,1
	mul	t1,s0,s1
.L36:
	add	a5,t0,a6
	lb	a4,0(t0)
	lb	t2,0(a5)
	addi	t0,t0,1
	mul	s1,t2,a4
	add	t1,t1,s1
.L35:
	add	s0,t0,a6
	lb	a4,0(t0)
	lb	a5,0(s0)
	addi	t0,t0,1
	mul	t2,a5,a4
	add	t1,t1,t2
.L34:
	add	s1,t0,a6
	lb	s0,0(t0)
	lb	a4,0(s1)
	addi	t0,t0,1
	mul	a5,a4,s0
	add	t1,t1,a5
.L33:
	add	t2,t0,a6
	lb	s1,0(t0)
	lb	s0,0(t2)
	addi	t0,t0,1
	mul	a4,s0,s1
	add	t1,t1,a4
.L32:
	add	a5,t0,a6
	lb	t2,0(t0)
	lb	s1,0(a5)
	addi	t0,t0,1
	mul	s0,s1,t2
	add	t1,t1,s0
.L31:
	add	a5,t0,a6
	lb	a4,0(t0)
	lb	t2,0(a5)
	addi	t0,t0,1
	mul	s1,t2,a4
	add	t1,t1,s1
	beq	a7,t0,.L7
.L40:
	sw	a0,32(sp)
	sw	a7,24(sp)
	sw	a3,36(sp)
	sw	a1,40(sp)
	sw	a2,44(sp)
.L5:
	add	a0,t0,a6
	lb	a1,0(t0)
	lb	a2,0(a0)
	lb	a5,3(t0)
	lb	s0,2(t0)
	lb	t2,1(t0)
	sw	a5,12(sp)
	mul	a5,a2,a1
	lb	a7,1(a0)
	sw	s0,8(sp)
	lb	s0,2(a0)
	lb	s1,4(t0)
	lb	a4,6(t0)
	mv	a3,a0
	sw	s1,16(sp)
	lb	a0,3(a0)
	lb	a1,4(a3)
	add	t1,t1,a5
	lw	a5,8(sp)
	mul	a7,a7,t2
	lb	a2,5(a3)
	lb	s1,5(t0)
	sw	a4,20(sp)
	mv	a4,a3
	lb	a3,6(a3)
	lb	t2,7(t0)
	lb	a4,7(a4)
	addi	t0,t0,8
	mul	a5,s0,a5
	add	a7,t1,a7
	lw	s0,12(sp)
	add	t1,a7,a5
	lw	a5,16(sp)
	mul	a0,a0,s0
	lw	s0,20(sp)
	mul	a1,a1,a5
	add	a7,t1,a0
	lw	a5,24(sp)
	mul	s1,a2,s1
	add	a2,a7,a1
	mul	a3,a3,s0
	add	a0,a2,s1
	mul	t2,a4,t2
	add	a4,a0,a3
	add	t1,a4,t2
	bne	a5,t0,.L5
	lw	a0,32(sp)
	lw	a3,36(sp)
	lw	a1,40(sp)
	lw	a2,44(sp)
	mv	a7,a5
.L7:
	sw	t1,0(a1)
	addi	a1,a1,4
	sub	a3,a3,a0
	add	a7,a7,a0
	bne	a1,a2,.L4
	lw	s0,60(sp)
	lw	s1,56(sp)
	addi	sp,sp,64
	jr	ra
.L42:
	ret
	.size	kernel, .-kernel
