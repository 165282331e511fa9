	.text
	.balign	16
	.globl	kernel
	.type	kernel, @function
kernel:
	li	a5,4096
	addi	a6,a5,-1
	add	a6,a1,a6
	div	a6,a6,a1
	mul	a0,a6,a0
	add	a6,a6,a0
	ble	a6,a5,.L2
	li	a6,4096
.L2:
	li	a5,4096
	add	a5,a0,a5
	li	a1,36864
	li	a3,16384
	add	a1,a2,a1
	add	a3,a2,a3
	slli	a5,a5,2
	slli	a4,a6,2
	flw	ft8,-864(a1)
	add	a2,a2,a5
	add	a3,a3,a4
	li	a7,2
	li	a1,-16384
	li	t1,1
.L3:
	mv	a5,a2
	bge	a0,a6,.L7
.L8:
	add	a4,a5,a1
	flw	ft3,0(a4)
	flt.s	a4,ft8,ft3
	beq	a4,zero,.L13
	flw	ft4,0(a5)
	addi	a5,a5,4
	fmul.s	ft3,ft4,ft3
	fsw	ft3,-4(a5)
	bne	a3,a5,.L8
.L7:
	beq	a7,t1,.L1
.L15:
	li	a7,1
	j	.L3
.L13:
	fsw	ft8,0(a5)
	addi	a5,a5,4
	bne	a3,a5,.L8
	bne	a7,t1,.L15
.L1:
	ret
	.size	kernel, .-kernel
