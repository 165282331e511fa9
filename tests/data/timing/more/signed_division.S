	.text
	.balign	16
	.globl	kernel
	.type	kernel, @function
kernel:
	addi	a5,a1,2047
	div	a1,a5,a1
	li	a4,4096
	addi	a4,a4,-2048
	mul	a5,a1,a0
	add	a1,a1,a5
	ble	a1,a4,.L2
	mv	a1,a4
.L2:
	bge	a5,a1,.L1
	slli	a5,a5,2
	slli	a1,a1,2
	add	a5,a2,a5
	add	a0,a2,a1
	li	a7,16384
	li	a6,8192
.L4:
	lw	a2,0(a5)
	add	a4,a5,a6
	lw	a3,0(a4)
	slli	a4,a2,9
	srai	a4,a4,12
	ori	a1,a4,1
	ori	a4,a4,3
	div	a3,a3,a1
	add	a1,a5,a7
	addi	a5,a5,4
	rem	a2,a2,a4
	add	a4,a3,a2
	sw	a4,0(a1)
	bne	a0,a5,.L4
.L1:
	ret
	.size	kernel, .-kernel
