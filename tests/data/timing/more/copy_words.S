	.text
	.balign	16
	.globl	kernel
	.type	kernel, @function
kernel:
	li	a4,4096
	addi	a5,a4,1023
	add	a5,a1,a5
	div	a1,a5,a1
	addi	a4,a4,1024
	mul	a0,a1,a0
	add	a1,a1,a0
	ble	a1,a4,.L2
	mv	a1,a4
.L2:
	sub	a3,a1,a0
	addi	a3,a3,-1
	li	a5,4096
	andi	a3,a3,-4
	addi	a5,a5,1024
	add	a5,a0,a5
	add	a3,a3,a0
	addi	a4,a2,16
	slli	a7,a0,2
	slli	a5,a5,2
	slli	a3,a3,2
	add	a7,a2,a7
	add	a3,a3,a4
	add	a2,a2,a5
	li	a6,4
.L3:
	mv	a4,a2
	mv	a5,a7
	bge	a0,a1,.L6
.L4:
	flw	ft9,0(a5)
	flw	ft8,4(a5)
	flw	ft4,8(a5)
	flw	ft3,12(a5)
	fsw	ft9,0(a4)
	fsw	ft8,4(a4)
	fsw	ft4,8(a4)
	fsw	ft3,12(a4)
	addi	a5,a5,16
	addi	a4,a4,16
	bne	a5,a3,.L4
.L6:
	addi	a6,a6,-1
	bne	a6,zero,.L3
	ret
	.size	kernel, .-kernel
